"""`pinfold device`."""

import typer

app = typer.Typer(help="Devices on a serial port or USB.", rich_markup_mode=None)
