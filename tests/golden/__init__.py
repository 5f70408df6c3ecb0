"""The golden master: what release 0.1.0 answered over a grid of options.

`cases.py` lists the calls, `members.py` what is kept of each, and `exempt.py` what has changed
on purpose since. To record it again with the ordfuse that Python imports:

    cd tests && python -m golden.record
"""
