"""On a role's PYTHONPATH, sets its wall clock off by SKEW seconds."""

import os
import time

import time_machine

time_machine.travel(time.time() + float(os.environ["SKEW"])).start()
