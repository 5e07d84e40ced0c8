"""The best C++ library's figures for each workload, and chipfit's budgets."""

WORKLOADS = ("mlp-small", "mlp-digits", "mlp-wide", "cnn1d", "attention")
INT8_WORKLOADS = ("resnet", "vww")
PEERS = "the better of TinyAuton tiny_ai (97c5303) and AIfES 2.2.0, built by GCC 12.2"
MOST_CYCLES_AN_INSTRUCTION = 1.25
MOST_INSTRUCTIONS_A_MULTIPLY_ADD = 2.5


def _by_workload(**figures: tuple[int, ...]) -> dict[str, dict[str, int]]:
    return {name: {key: row[place] for key, row in figures.items()} for place, name in enumerate(WORKLOADS)}


_PEER_X64_STEP = (131_952, 1_036_774, 4_325_148, 14_156_590, 869_962)
BEST_PEER = _by_workload(
    xtensa_step=(146_834, 1_008_037, 4_048_164, 12_795_935, 870_547),
    xtensa_predict=(2_694, 12_084, 44_584, 255_692, 22_035),
    work_bytes=(8_472, 56_464, 219_536, 339_856, 43_888),
    x64_step=_PEER_X64_STEP,
)
BUDGETS = _by_workload(
    xtensa_step=(48_000, 280_000, 1_150_000, 3_000_000, 290_000),
    vector_step=(38_000, 200_000, 825_000, 1_900_000, 217_000),
    xtensa_predict=(1_300, 6_000, 24_000, 64_000, 8_000),
    work_bytes=(8_400, 50_000, 195_000, 320_000, 40_000),
    x64_step=tuple(count // 2 for count in _PEER_X64_STEP),
)
BUDGETS["mlp-digits"]["cache_misses"] = 1_400
BUDGETS["mlp-wide"]["cache_misses"] = 7_000
INT8_BUDGETS = {
    "mlp-wide": {"vector_predict": 6_000},
    "resnet": {"vector_predict": 4_150_000, "cache_misses": 15_000},
    "vww": {"vector_predict": 4_800_000, "cache_misses": 27_000},
}
