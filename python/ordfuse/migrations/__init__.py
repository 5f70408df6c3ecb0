"""What opens files, pickles and R fits of earlier formats. Nothing else knows of them."""
