"""The paper's evaluation, repeated on any study: intervals, tables, claims and targets."""
