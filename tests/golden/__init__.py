"""The golden master: what ordfuse answers over a grid of options.

`cases.py` lists the calls, and `members.py` what is kept of each. A commit that changes a result
records it again, and says why:

    cd tests && python -m golden.record
"""
