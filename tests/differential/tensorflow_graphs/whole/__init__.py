"""Graphs as they are served: with text, files, tables, sparse tensors, loops and state."""
