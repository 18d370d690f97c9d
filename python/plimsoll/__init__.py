"""How big must this workload be, now and tomorrow?

Each command that analyses is a function. It takes paths or data frames, and its flags as keywords:

    plimsoll.forecast(frame, horizon="24h").to_pandas()
"""

from . import _commands
from ._native import InputError, PlimsollError, UsageError, __version__
from ._result import PlimsollWarning, Result

globals().update({command["name"]: _commands.function(command) for command in _commands.COMMANDS})

__all__ = ["InputError", "PlimsollError", "PlimsollWarning", "Result", "UsageError", "__version__"]
__all__ += [command["name"] for command in _commands.COMMANDS]
