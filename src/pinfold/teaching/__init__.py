"""What the notebooks use: real parts of the systems, small enough to draw, and the exercises.

Only the names below are public.
"""

from pinfold.teaching import exercises as exercises  # importing them registers them
from pinfold.teaching.attacks import draw_attack
from pinfold.teaching.bloom import PuncturableKey
from pinfold.teaching.checking import check
from pinfold.teaching.insider import InsiderLab
from pinfold.teaching.laptop import Laptop
from pinfold.teaching.larch import Larch
from pinfold.teaching.log import Log
from pinfold.teaching.planning import planner
from pinfold.teaching.prf import PuncturablePrf
from pinfold.teaching.queues import compare, draw_tails, draw_timeline, draw_waits
from pinfold.teaching.sandbox import Sandbox
from pinfold.teaching.tree import KeyTree

__all__ = [
    "InsiderLab",
    "KeyTree",
    "Laptop",
    "Larch",
    "Log",
    "PuncturableKey",
    "PuncturablePrf",
    "Sandbox",
    "check",
    "compare",
    "draw_attack",
    "draw_tails",
    "draw_timeline",
    "draw_waits",
    "planner",
]
