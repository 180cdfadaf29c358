import warnings

from toolscout import ToolscoutWarning, load


def tool(name, **fields):
    return {"name": name, "description": f"Does {name}.", "inputSchema": {}, **fields}


def listed(catalog):
    return [each.name for each in catalog]


def load_quietly(*sources, **options):
    with warnings.catch_warnings(action="ignore", category=ToolscoutWarning):
        return load(*sources, **options)


def spec(paths, schemas=None, version="3.0.3", **top):
    components = {"schemas": schemas or {}, **top.pop("components", {})}
    return {"openapi": version, "paths": paths, "components": components, **top}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def body(schema, media_type="application/json", **media):
    return {"required": True, "content": {media_type: {"schema": schema, **media}}}


def parameter(name, location, **fields):
    return {"name": name, "in": location, "schema": {}, **fields}
