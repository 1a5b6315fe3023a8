"""Requests for results and their answers. These modules import no numerical library."""
