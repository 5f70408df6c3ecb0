"""Tables, text, plots and the report, as functions of the records."""
