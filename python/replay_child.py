"""The child process of `tvtriage replay` and `tvtriage doctor`."""

from tvtriage.child import main

if __name__ == "__main__":
    main()
