"""ask.py LIBRARY [BUNDLE]: the GPUs that HIP lists, and whether the first takes the bundle."""

import ctypes
import mmap
import os
import re
import struct
import sys

hip = ctypes.CDLL(sys.argv[1])
kernel = ctypes.create_string_buffer(1)
if sys.argv[2:]:  # before HIP starts, as a library's constructor does
    with open(sys.argv[2], "rb") as file:
        code = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    address = ctypes.addressof(ctypes.c_char.from_buffer(code))
    wrapper = ctypes.create_string_buffer(struct.pack("<4sIQQ", b"FPIH", 1, address, 0))
    register = hip["__hipRegisterFatBinary"]
    register.restype = ctypes.c_void_p
    module = ctypes.c_void_p(register(wrapper))
    hip["__hipRegisterFunction"](module, kernel, b"put", b"put", -1, *[None] * 5)

count = ctypes.c_int()
hip.hipGetDeviceCount(ctypes.byref(count))
for device in range(count.value):
    properties, slot = ctypes.create_string_buffer(4096), ctypes.create_string_buffer(32)
    hip.hipGetDevicePropertiesR0600(properties, device)
    hip.hipDeviceGetPCIBusId(slot, len(slot), device)
    arch = re.search(rb"gfx\w+", properties.raw)[0].decode()
    print(int(slot.value[5:7], 16) - 1, arch, flush=True)
if sys.argv[2:] and count.value:
    os.environ["STAND_IN_LOADING"] = "1"
    hip.hipFuncGetAttributes(ctypes.create_string_buffer(256), kernel)
os._exit(0)
