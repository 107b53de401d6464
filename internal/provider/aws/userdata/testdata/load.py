"""Runs the stub on standard input without cloud-init, and writes what it fetched to the file named."""

import email
import json
import sys
import time

time.sleep = lambda seconds: None

handler, settings = email.message_from_binary_file(sys.stdin.buffer).get_payload()
stub = {}
exec(handler.get_payload(), stub)
stub["settings"].update(json.loads(settings.get_payload()))
with open(sys.argv[1], "wb") as result:
    result.write(stub["load"](sys.argv[1] + ".gz"))
