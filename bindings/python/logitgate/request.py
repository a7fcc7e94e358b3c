"""Turns the body of a Chat Completions, Responses or Messages request into a constraint, for any server."""

from ._native import Format, Output, RequestError, Tool
from ._native import read_request as read

__all__ = ["Format", "Output", "RequestError", "Tool", "read"]
