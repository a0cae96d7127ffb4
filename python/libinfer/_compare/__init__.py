"""`infer compare`: is libinfer right, and is it faster, for this model?"""
