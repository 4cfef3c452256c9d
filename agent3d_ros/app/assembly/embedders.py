"""Carrying on from a stored map with its own models, since the vectors of two models cannot be compared."""

from agent3d_ros.core.errors import InputError
from agent3d_ros.perception.embedders.plugin import allow_embedder
from agent3d_ros.scene.queries.similarity import check_plugin
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings


def with_embedder_of(stored: SemanticMap, settings: Settings) -> Settings:
    """The map's word never goes into `embedder`, which alone permits an import."""
    settings = settings.changed(descriptor_model=stored.provenance.models.get("descriptors", settings.descriptor_model))
    used = stored.provenance.models.get("embeddings")
    if not used:
        return settings
    if settings.embedder not in ("", used):
        raise InputError(
            f"The map's embeddings are from {used}, and cannot be compared with those of {settings.embedder}. "
            "Use the map's, or map the place anew."
        )
    if settings.embedder:
        allow_embedder(settings.embedder)
        check_plugin(stored)
        return settings
    return settings.changed(embedding_model=used)
