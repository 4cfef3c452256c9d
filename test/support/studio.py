"""Scripted roles for the modelling loop, and programs for them to hand out."""

from support.server import completion, parts, prompt_of

DESCRIPTION = "Four square legs, a seat and a slatted back."
CHAIR = """width = 440;
leg = 40;
seat = 450;
module post(height) cube([leg, leg, height]);
color("saddlebrown") {
  for (x = [0, width - leg]) {
    translate([x, 0, 0]) post(seat);
    translate([x, width - leg, 0]) post(900);
  }
  translate([0, 0, seat - 35]) cube([width, width, 40]);
  for (z = [600, 780]) translate([1, width - 30, z]) cube([width - 2, 20, 110]);
}
"""


def box(height):
    return f"cube([200, 100, {height}]);\n"


def role_of(request):
    if schema := request.get("response_format"):
        return "critic" if "feedback" in schema["json_schema"]["schema"]["properties"] else "judge"
    return "coder" if "OpenSCAD" in prompt_of(request) else "describer"


def script(server, coder, critic=(5,), judge=(5,)):
    """Each role gives its replies in turn, and repeats the last. A tuple is sent as it is."""
    queues = {"describer": [DESCRIPTION], "coder": list(coder), "critic": list(critic), "judge": list(judge)}

    def reply(request, handler):
        queue = queues[role := role_of(request)]
        said = queue.pop(0) if len(queue) > 1 else queue[0]
        if isinstance(said, tuple):
            return said
        if role == "coder":
            return completion(f"Here it is:\n```openscad\n{said}```\nEnjoy!")
        return completion(said if role == "describer" else {"feedback": f"advice for a {said}", "score": said})

    server.script, server.requests[:] = [reply], []


def asked(server, role):
    return [prompt_of(request) for request in server.requests if role_of(request) == role]


def pictures_shown(server, role):
    return [len(parts(request, "image_url")) for request in server.requests if role_of(request) == role]
