"""The Python client of a coexpo service.

from coexpo_client import Client

with Client() as client:  # COEXPO_SERVER and COEXPO_API_KEY
    fit = client.fit("study.csv", {"outcome": "diabetes", "exposures": ["pcb_*"], "prior": "SP2"})
    fit.table().to_pandas()
"""

from coexpo.errors import ConvergenceWarning, InputError
from coexpo_client.batch import RemoteBatch
from coexpo_client.client import Client
from coexpo_client.errors import ClientError, JobError, ServiceError, Unreachable
from coexpo_client.fit import RemoteFit

__all__ = [
    "Client",
    "ClientError",
    "ConvergenceWarning",
    "InputError",
    "JobError",
    "RemoteBatch",
    "RemoteFit",
    "ServiceError",
    "Unreachable",
]
