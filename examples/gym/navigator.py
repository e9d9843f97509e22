"""A scripted teacher for xrl/DoorKey-v0 and xrl/DoorOrDetour-v0."""


def act(seen):
    if seen["past_wall"]:
        return towards(seen, "goal")
    if seen.get("has_gap"):
        return through(seen, "gap")
    if seen["door_open"]:
        return through(seen, "door")
    thing, use = ("door", "toggle") if seen["has_key"] else ("key", "pickup")
    return use if (seen[f"{thing}_ahead"], seen[f"{thing}_right"]) == (1, 0) else towards(seen, thing)


def towards(seen, thing):
    if seen[f"{thing}_ahead"] > 0 and not seen["blocked"]:
        return "forward"
    return "right" if seen[f"{thing}_right"] > 0 else "left"


def through(seen, opening):
    inside = seen[f"{opening}_ahead"] == seen[f"{opening}_right"] == 0
    return towards(seen, "goal" if inside else opening)
