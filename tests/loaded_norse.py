"""Norse 1.1 decorates a few functions with `torch.jit.script`, which PyTorch 2.16 removed.

They compute the same without it, so it is lent an empty decorator while it loads.
"""

from unittest.mock import patch

import torch

with patch.object(torch.jit, "script", lambda function: function, create=True):
    import norse.torch as norse

__all__ = ["norse"]
