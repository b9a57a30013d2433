"""The command line: a file in `commands` for each command, and in `writers` for each output.

Commands import the library lazily, so that help is instant.
"""
