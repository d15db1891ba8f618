"""The compiled rules of each classic model.

None uses fast maths: reordered sums would make a seed's result depend on the processor.
"""
