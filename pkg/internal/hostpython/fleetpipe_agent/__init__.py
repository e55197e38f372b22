"""The interpreter that stays on a host and forks once per task.

It must not slow a first contact: import only what is built in or what every task needs anyway,
and the rest where it is used.
"""
