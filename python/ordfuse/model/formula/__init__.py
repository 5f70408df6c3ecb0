"""Formulas and the expressions in them, parsed by R's rules and never run as code.

`%in%`, `%%`, `%/%`, `!`, `&` and `|` bind as in R, so `10*x %/% 3` is `10 * (x %/% 3)`. Python's
`**`, `//` and `%` work too, the last two binding as `*` does. `factor(x)` is `C(x)`, and `Q("a b")`
a back-quoted name.

The functions are `log` (with an optional base), `log2`, `log10`, `log1p`, `exp`, `expm1`, `sqrt`,
`square`, `power`, `abs`, `sin`, `cos`, `asinh`, `floor`, `ceiling`, `round`, `pmin` and `pmax`,
also under numpy's names. A formula sees no variable outside the table.

A condition is true, false or missing, and a row is left out only where its value is missing. `x
%in% c(1, 2)` is false for a missing x, and the summary counts such rows. A comparison with a label
is missing for a level in `off_scale`.

An ordered response whose levels are numbers stands for those, and value labels for their codes. Of
two ordered levels the higher is the event.

`ns`, `bs`, `poly` and `scale` take R's arguments. Their knots and centres come from every value in
the column, also in rows that the fit leaves out; frequency weights count there, and sampling
weights do not.

The limits are 100,000 characters, brackets 32 deep, 12 predictors in an interaction and 100 columns
in a curve.
"""
