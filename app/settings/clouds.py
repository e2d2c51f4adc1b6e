from app.model.providers import MODEL_KEYS

__all__ = ["MODEL_KEYS"]
