"""Runs plugins on the user's ansible-core, for the Go package that embeds these files.

A request named "module.function" calls that function here, with the Channel and then the request's arguments.
"""
