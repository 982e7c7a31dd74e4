"""Starts the `mjxutils` command.

This is outside the package, because importing any part of that imports JAX. That takes seconds,
in which Ctrl-C would end in a traceback.
"""

import signal


def main() -> int:
    """Runs the command. While JAX is imported or shut down, Ctrl-C just ends the process."""
    handler = signal.getsignal(signal.SIGINT)
    # A job in the background may be set to ignore the signal.
    quiet_handler = signal.SIG_DFL if handler is signal.default_int_handler else handler
    signal.signal(signal.SIGINT, quiet_handler)
    from mjxutils.cli.main import main as run_command

    signal.signal(signal.SIGINT, handler)  # so that an interrupted command can clean up
    try:
        return run_command()
    finally:
        signal.signal(signal.SIGINT, quiet_handler)
