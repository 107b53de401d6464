"""Boots the user data on standard input as far as cloud-init's configuration, inside one folder."""

import json
import os
import sys
import time

folder, frequency = sys.argv[1:]
time.sleep = lambda seconds: None

with open(f"{folder}/cloud.cfg", "w") as config:
    json.dump({"system_info": {"distro": "debian", "paths": {"cloud_dir": f"{folder}/lib", "run_dir": f"{folder}/run"}}}, config)
os.environ["CLOUD_CFG"] = config.name

from cloudinit import sources, stages


class Source(sources.DataSource):
    def get_instance_id(self):
        return "i-1"


init = stages.Init()
source = Source({}, init.distro, init.paths)
source.userdata_raw = sys.stdin.buffer.read()
# EC2 gives every instance one, which makes cloud-init walk a copy of the parts.
source.metadata = {"launch-index": 0}
init.datasource = source
init._reset()
for path in [f"{folder}/run", init.paths.get_ipath("handlers")]:
    os.makedirs(path, exist_ok=True)
if not os.path.exists(init.paths.instance_link):
    os.symlink(init.paths.get_ipath(), init.paths.instance_link)
with open(init.paths.get_runpath("instance_data_sensitive"), "w") as data:
    json.dump({"ds": {"meta_data": {"local_hostname": "ip-10-0-0-7"}}}, data)

init.consume_data(frequency)
