"""`tvtriage reduce` for MetaSchedule's candidates."""

from .passes import failing_pass
from .reducer import reducer

__all__ = ["failing_pass", "reducer"]
