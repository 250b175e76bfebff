"""Repeats a candidate's failure without tvtriage. `python reproduce.py --help` has the options.

It runs code from this zip, so trust the sender first.
"""

from tvtriage.reproduce import main

if __name__ == "__main__":
    raise SystemExit(main())
