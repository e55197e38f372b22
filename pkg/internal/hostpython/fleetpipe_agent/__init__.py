"""The interpreter that stays on a host and forks once per task.

It is compiled at every start, and must not slow that: import only what is built in or what every task needs anyway,
and the rest where it is used.
"""
