"""Write the fixtures of the families named on the command line, or of all of them."""

import importlib
import pkgutil
import sys
from pathlib import Path

import torch

from .fixture import write

HERE = Path(__file__).resolve().parent
OUT = HERE.parent.parent / "backendtest" / "internal" / "catalogue" / "testdata"

torch.set_num_threads(1)
torch.set_default_dtype(torch.float64)
modules = [module.name for module in pkgutil.iter_modules([str(HERE)])]
for family in sys.argv[1:] or [name for name in modules if name not in ("__main__", "fixture", "fused_steps", "sizes")]:
    torch.manual_seed(0)
    module = importlib.import_module(f".{family}", __package__)
    write(OUT / f"{family}.safetensors", module.CASES, vars(module))
