def pytest_configure(config):
    config.addinivalue_line("markers", "manual: follows a page of the manual, as a reader would")
