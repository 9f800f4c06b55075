"""The text of a document file: a PDF's text layer, or else the file itself."""

from __future__ import annotations

import io

from mnemeter.files.text import decode
from mnemeter.model.checks import encodable
from mnemeter.model.errors import InvalidInput


def document_text(content: bytes, name: str) -> str:
    is_pdf = content.lstrip().startswith(b"%PDF-") or name.lower().endswith(".pdf")
    return _pdf_text(content, name) if is_pdf else decode(content, name)


def _pdf_text(content: bytes, name: str) -> str:
    try:
        import pypdf
    except ImportError:
        raise InvalidInput(f"Reading {name} needs pypdf: pip install 'mnemeter[pdf]'.") from None
    try:
        pages = [page.extract_text() for page in pypdf.PdfReader(io.BytesIO(content)).pages]
    except pypdf.errors.FileNotDecryptedError:
        raise InvalidInput(f"{name} is locked with a password; save a copy without one.") from None
    except Exception as error:  # a damaged file makes pypdf raise built-in errors too
        raise InvalidInput(f"{name} cannot be read as a PDF ({error}); export it again.") from error
    text = "\n\n".join(page.strip() for page in pages if page.strip())
    if not text:
        raise InvalidInput(f"{name} has no text layer; if it is a scan, run OCR on it first.")
    # Broken font tables yield NULs and lone surrogates, which no backend stores.
    return encodable(text.replace("\0", ""))
