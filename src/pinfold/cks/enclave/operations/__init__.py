"""What each request does. A handler checks all that could refuse it before it changes anything."""
