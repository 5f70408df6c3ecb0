"""The public calls, and the thin classes that give a record its views."""
