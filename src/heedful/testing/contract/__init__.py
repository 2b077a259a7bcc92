"""The contract. Most tests drive a transport by itself, and those in `running.py` run the real bot."""

from heedful.testing.contract.receiving import Receiving
from heedful.testing.contract.recovering import Recovering
from heedful.testing.contract.running import Running
from heedful.testing.contract.sending import Sending
from heedful.testing.contract.setting_up import SettingUp


class TransportContract(Running, SettingUp, Recovering, Sending, Receiving):
    """Subclass it under a name that pytest collects, and add a fixture called `harness`."""
