"""What the adapters of all tuners share. docs/tuners.md describes it.

Every Python process of a captured run imports this file, so it imports nothing new.
"""

import os

# Where tvtriage wrote this package.
FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# Under capture, the folder that takes events.
SPOOL = os.path.dirname(FOLDER)
