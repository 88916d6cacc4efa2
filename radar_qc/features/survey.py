"""The evidence of a whole volume. It needs no state, so it can be measured while an earlier volume is learned from."""

from radar_qc.features.evidence import Evidence
from radar_qc.features.layer import Layer
from radar_qc.features.scene import Scene
from radar_qc.volume import Volume


class Survey:
    def __init__(self, volume: Volume) -> None:
        self.scene = Scene(volume)
        self._measured: dict[Layer, Evidence] = {}

    def evidence(self, layer: Layer) -> Evidence:
        """Unless it was measured ahead, a layer's evidence is made when asked for and not held, which saves memory."""
        return self._measured.get(layer) or Evidence(layer, self.scene)

    def measure(self) -> None:
        """Do now what classifying would do later."""
        for layer in self.scene.layers:
            evidence = self._measured[layer] = self.evidence(layer)
            _ = evidence.reflectivity, evidence.others, evidence.cut_by_filter, evidence.background_dbz
