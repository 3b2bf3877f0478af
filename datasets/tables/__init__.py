"""Text tables and serial logs, from lines to recordings.

`dialect` judges how a file is written, and `parsing` (or `numbered`) makes a `table` of it.
`columns` picks the channels and the label, `clock` finds the rate and the gaps, and `rows` drops
faulty rows and gives the recordings.
"""
