"""Random intercepts, for any number of groups, in any family.

The groups' block of the quadratic is integrated out, which leaves their conditional mean as a linear map A of theta.
A chain holds each intercept's residual r = u - A theta, which is nearly independent of theta. Given r, the model is an
ordinary one, with the matrix X + Z A, the offset Z r and a normal prior on r + A theta. So the usual moves serve for
theta, in turn with those of `moves` for the intercepts and their SDs.
"""
