"""The interpreter that stays on a host and forks once per task.

The controller joins these files into one text, without their relative imports, so top-level
names must be unique across them. It is compiled at every first contact, and must not slow
Python's start: import only what is built in or already loaded, and the rest where it is used.
"""
