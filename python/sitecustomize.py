"""Python imports this at start-up, because `tvtriage capture` put its folder on PYTHONPATH.

Any Python in the user's command may read it, Python 2 included, so it uses no newer syntax.
"""

import os
import sys

try:
    if sys.version_info >= (3, 7):  # noqa: UP036
        import tvtriage.import_hook

        tvtriage.import_hook.install()
except Exception:  # The user's program goes on whatever happens to us.
    pass

# Step aside, and let the sitecustomize that we hid run as it would have.
_folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [_entry for _entry in sys.path if os.path.abspath(_entry) != _folder]
_this_module = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # noqa: F401
except ImportError as _error:
    if getattr(_error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this_module)
