# Between two objects' ids: the subject is "on", "inside" or "next to" the object. "next to" is listed once for a pair.
int32 subject
string relation
int32 object
