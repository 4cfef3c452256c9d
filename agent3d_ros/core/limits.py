"""The most that an input may hold. Each is checked before the memory is spent; docs/limits.md lists them."""

MAX_YAML_BYTES = 2_000_000
MAX_YAML_VALUES = 200_000  # with every alias written out
MAX_TEXT_BYTES = 100_000_000
MAX_LABELS = 2000

MAX_SCAN_BYTES = 4_000_000_000
MAX_POINTS = 50_000_000
MAX_FACES = 50_000_000
MAX_TEXTURE_PIXELS = 1_200_000_000  # in all: four textures of 16k, or 70 of 4k
MAX_WORLD_PARTS = 50_000
MAX_SCAN_EXTENT_M = 200.0

MAX_PIXELS = 50_000_000
MAX_PATH_EXTENT_M = 500.0
MAX_VOXELS = 20_000_000
MAX_VIEWS = 2000
MAX_STEPS = 10_000

MAX_CHUNK_BYTES = 256_000_000  # unpacked, of one message or one chunk of a bag
MAX_EXPANSION = 1000  # of a compressed file, once it has passed the size of a chunk


def unpacked_limit(packed_bytes: int) -> int:
    return max(MAX_CHUNK_BYTES, MAX_EXPANSION * packed_bytes)
