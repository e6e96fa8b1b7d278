"""Compose projects as people write them, with the verdicts for NVIDIA's and for AMD's GPU."""

from support.software import write

IMMICH = """name: immich
services:
  server:
    image: ghcr.io/immich-app/immich-server:${IMMICH_VERSION:-release}
  ml:
    image: ghcr.io/immich-app/immich-machine-learning:${IMMICH_VERSION:-release}%s
    extends:
      file: hwaccel.ml.yml
      service: %s
    env_file: .env
"""
HWACCEL = """services:
  cpu: {}
  cuda:
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities:
                - gpu
  rocm:
    group_add: [video]
    devices:
      - /dev/dri:/dev/dri
      - /dev/kfd:/dev/kfd
"""
OLLAMA = "services:\n  llm:\n    image: ollama/ollama%s\n"
RADEON = "    devices: [/dev/kfd, /dev/dri]\n"
NO_GPU, WRONG, CPU = "container-no-gpu", "wrong-vendor-build", "cpu-only-build"


def immich(suffix, service):
    files = {"hwaccel.ml.yml": HWACCEL, ".env": "# the version\nexport IMMICH_VERSION='v2.1.0'\n"}
    return files | {"compose.yaml": IMMICH % (suffix, service)}


def one(text, **others):
    return {"compose.yaml": text, **{name.replace("_", "."): t for name, t in others.items()}}


# The files, and the first error on NVIDIA's and on AMD's GPU.
PROJECTS = {
    "bare": (one(OLLAMA % ""), NO_GPU, WRONG),
    "gpus": (one(OLLAMA % ":0.17.0" + "    gpus: all\n"), None, WRONG),
    "runtime": (one(OLLAMA % "" + "    runtime: nvidia\n"), None, WRONG),
    "cdi": (one(OLLAMA % "" + "    devices:\n    - nvidia.com/gpu=all\n"), None, WRONG),
    "only-limits": (
        one(OLLAMA % "" + "    deploy:\n      resources: {limits: {memory: 8g}}\n"),
        NO_GPU,
        WRONG,
    ),
    "radeon": (one(OLLAMA % ":rocm" + RADEON), WRONG, None),
    "no-kfd": (one(OLLAMA % ":0.17.0-rocm" + "    devices:\n      - /dev/dri\n"), WRONG, NO_GPU),
    "privileged": (one(OLLAMA % ":rocm" + "    privileged: true\n"), WRONG, None),
    "anchor": (
        one("x-gpu: &gpu\n  gpus: all\n  image: busybox\n" + OLLAMA % "" + "    <<: *gpu\n"),
        None,
        WRONG,
    ),
    "override": (
        one(OLLAMA % "", compose_override_yaml=OLLAMA % ":rocm" + RADEON),
        WRONG,
        None,
    ),
    "reset": (
        one(
            OLLAMA % ":rocm" + RADEON,
            compose_override_yaml="services:\n  llm:\n    devices: !reset []\n",
        ),
        WRONG,
        NO_GPU,
    ),
    "include": (one("include: [llm.yaml]\n", llm_yaml=OLLAMA % ""), NO_GPU, WRONG),
    "variables": (
        one(OLLAMA % ":${TAG-${OTHER:-latest}}${NONE:+-x}" + RADEON, _env="OTHER=rocm # why\n"),
        WRONG,
        None,
    ),
    "immich-as-shipped": (immich("", "cpu"), CPU, CPU),
    "immich-tag-alone": (immich("-cuda", "cpu"), NO_GPU, WRONG),
    "immich-extends-alone": (immich("", "cuda"), CPU, CPU),
    "immich-cuda": (immich("-cuda", "cuda"), None, WRONG),
    "immich-rocm": (immich("-rocm", "rocm"), WRONG, None),
    "frigate": (
        one("services:\n  nvr:\n    image: ghcr.io/blakeblackshear/frigate:stable\n"),
        CPU,
        CPU,
    ),
}


def lay_out(name, folder):
    for path, text in PROJECTS[name][0].items():
        write(folder / path, text)
    return folder
