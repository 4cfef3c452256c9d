"""From the clauses as they were said to whole ones in the order in which they run, each with its condition."""

import re
from dataclasses import replace
from itertools import pairwise, takewhile

from agent3d_ros.language.parsing.clauses import BANS, TELLING, Clause
from agent3d_ros.language.parsing.destinations import Destination, rooms_named
from agent3d_ros.language.parsing.orders import NoPlainOrder, NotUnderstood
from agent3d_ros.language.parsing.tokens import grammar_words
from agent3d_ros.language.query import Condition, Phrase

MOST_REPEATS = 50
_WITH_THINGS = ("search", "look", "bring", "pick", "act", "switch", "photo", "patrol", "examine")
_NEGATIVE = (*BANS, "avoid later")
_OF_EACH = re.compile(r"\b(?:each|both)(?: one| of them)?$")
_ENDINGS = ("return", "dock", "tell")
_EVERY_ROOM = Destination("every room", Phrase(grammar_words()["ROOMS"]["room",], "ALL"))


def sequenced(clauses: list[Clause]) -> list[Clause]:
    _check_waits(clauses)
    whole = _with_conditions(_completed(_without_remarks(clauses)))
    return _written_out(_distributed(_told_on_return(_in_order(_with_late_bans(whole)))))


def _check_waits(clauses: list[Clause]) -> None:
    """A bare "wait", like "hang on a second", may take the order back."""
    for clause, after in zip(clauses, [*clauses[1:], None], strict=False):
        words = clause.tree.words
        is_exact = "TIME" in words and words["NUMBER"].text != "a"
        is_placed = words.keys() & {"THERE", "REL", "FOR"} and (clause.places or clause is not clauses[0])
        is_listed = clause.joiners == ("mark",) and after and after.joiners == ("and",)
        leads_on = "TIME" in words and after and ("then" in after.joiners or is_listed)
        if clause.meaning == "wait" and not (is_exact or is_placed or leads_on or {"and", "then"} & {*clause.joiners}):
            raise NoPlainOrder(clause.text, "It may take the order back. Say where to wait, and for how long.")


def _without_remarks(clauses: list[Clause]) -> list[Clause]:
    """Their joiners pass on. One that opens the instruction may say what "it" or "there" is."""
    kept: list[Clause] = []
    waiting: tuple[str, ...] = ()
    for clause in clauses:
        if clause.meaning != "aside":
            kept.append(replace(clause, joiners=waiting + clause.joiners))
        elif clause.places and not kept:
            kept.append(replace(clause, meaning="topic"))
        waiting = waiting + clause.joiners if clause.meaning == "aside" else ()
    return kept


def _completed(clauses: list[Clause]) -> list[Clause]:
    """A clause that is incomplete alone is joined to its neighbour, or gets that one's verb."""
    whole: list[Clause] = []
    for clause in clauses:
        if clause.meaning == "in" and "then" in clause.joiners and clause is clauses[-1]:
            clause = replace(clause, meaning="same")  # "stop at the desk, and then at the bed"
        if whole and whole[-1].meaning == "in":
            lead = whole.pop()
            whole += _placed(clause, lead)
            continue
        last = whole[-1] if whole else None
        if clause.meaning == "likewise":
            whole += _done_again(whole, clause)
        elif last and (narrowed := _narrowed(last, clause)):
            whole[-1] = narrowed
        elif last and "rather" in clause.joiners and last.meaning != "topic":
            if len(last.places) > 1 or last.others or (len(whole) > 1 and clause.meaning != "same"):
                raise NoPlainOrder(clause.text, "It is not clear how much it takes back. Give the order anew.")
            whole[-1] = replace(
                last if clause.meaning == "same" else clause, places=clause.places, joiners=last.joiners
            )
        else:
            whole.append(_with_verb(clause, last) if clause.meaning == "same" else clause)
    if whole and whole[-1].meaning == "in":
        raise NotUnderstood(whole[-1].text, "Say what to do there.")
    return whole


def _done_again(earlier: list[Clause], likewise: Clause) -> list[Clause]:
    """What "do the same" stands for: all that followed the visit before, or the last verb."""
    visit = [replace(likewise, meaning="go")] if likewise.places else []
    done = earlier if visit else earlier[:-1]
    deeds = list(takewhile(lambda each: each.meaning != "go", reversed(done)))[::-1]
    is_on_the_spot = all(each.meaning in ("ask", "photo", "glance", "wait") and not each.places for each in deeds)
    names_a_room = any(edge.type == "ROOM" for each in deeds for edge in each.tree.lattice.named(*each.tree.span))
    if 0 < len(deeds) < len(done) and is_on_the_spot and not names_a_room and (visit or earlier[-1].meaning == "go"):
        return [*visit, *deeds]
    has_verb = visit and done and done[-1].meaning in _WITH_THINGS and done[-1].places and not done[-1].others
    if has_verb and done[-1].places[0].is_room == likewise.places[0].is_room:
        return [replace(done[-1], places=likewise.places, joiners=likewise.joiners)]
    raise NotUnderstood(likewise.text, "It is not clear what to do again. Give the order in full.")


def _placed(clause: Clause, lead: Clause) -> list[Clause]:
    """Applies a leading place to the clause, as in "in the kitchen, find the bin" and "in each room, take a photo"."""
    (room,) = lead.places
    if clause.meaning in ("ask", "glance", "photo", "wait", "when", *_WITH_THINGS) and all(
        place.is_pronoun for place in clause.places
    ):
        return [replace(lead, meaning="go"), clause]
    if not room.is_room or room.phrase.is_many or clause.meaning not in ("go", *_WITH_THINGS):
        raise NotUnderstood(lead.text, "Put it after the thing that it is said of.")
    return [replace(clause, places=tuple(place.within(room) for place in clause.places), joiners=lead.joiners)]


def _narrowed(last: Clause, clause: Clause) -> Clause | None:
    """With "the one in the study", "not the one in the study" or "skip the study" as a part of the thing before."""
    if clause.meaning == "not" and last.meaning == "patrol" and not last.places:
        last = replace(last, places=(_EVERY_ROOM,))
    if clause.meaning not in ("same", "not") or not last.places or last.others or last.meaning in BANS:
        return None
    thing = last.places[-1]
    other = clause.places[0]
    conditions = other.phrase.all_conditions
    is_one = other.phrase.head.type == "ONE"
    is_all = thing.phrase.is_many or thing.phrase.head.type == "HOME"
    if clause.meaning == "not" and is_all and all(each.is_room for each in clause.places):
        thing = thing.that(
            f"except {' and '.join(each.text for each in clause.places)}",
            *(Condition("REL", "in", (each.phrase,), negated=True) for each in clause.places),
        )
    elif thing.is_room or len(clause.places) > 1:
        return None
    elif clause.meaning == "same" and is_one and (set(clause.joiners) == {"mark"} or "rather" in clause.joiners):
        thing = _as_one(thing, other, *conditions)
    elif clause.meaning == "not" and conditions and (is_one or other.phrase.head.value == thing.phrase.head.value):
        rooms = rooms_named(other.phrase)
        is_by_room = len(rooms) == len(conditions) == 1
        words = f"the one in the {rooms[0].others[0].head.text}" if is_by_room else other.text
        thing = thing.that(f"except {words}", Condition("EXCEPT", None, (other.phrase,)))
    else:
        return None
    return replace(last, places=(*last.places[:-1], thing))


def _as_one(thing: Destination, one: Destination, *conditions: Condition) -> Destination:
    if thing.phrase.all_conditions:
        raise NotUnderstood(one.text, "It is not clear which thing is meant. Name it once.")
    return Destination(one.text.replace("one", thing.phrase.head.text, 1), thing.phrase.that(*conditions))


def _with_verb(clause: Clause, last: Clause | None) -> Clause:
    """A bare name repeats the verb before it."""
    if last is None or "stop" in clause.joiners or last.meaning in ("go", "return", "via", "not", "there", "wait"):
        if last and last.meaning in _WITH_THINGS and "then" not in clause.joiners:
            return replace(clause, meaning=last.meaning, tree=last.tree)
        return replace(clause, meaning="go")
    if last.meaning not in _WITH_THINGS or not last.places or last.others:
        raise NotUnderstood(clause.text, "Say what to do with it.")
    is_visit = any(place.is_room for place in clause.places) and last.meaning not in ("look", "photo", "patrol")
    return replace(clause, meaning="go") if is_visit else replace(clause, meaning=last.meaning, tree=last.tree)


def _with_conditions(clauses: list[Clause]) -> list[Clause]:
    """A condition reaches to the end of its sentence. One that ends a sentence holds for the clause before it."""
    done: list[Clause] = []
    condition: Clause | None = None
    runs_if = True
    for i, clause in enumerate(clauses):
        last = done[-1] if done else None
        is_answered = bool(last and last.condition is condition)
        if clause.meaning == "when":
            is_nested = condition and "stop" not in clause.joiners and clause.question and not is_answered
            if is_nested or ("else" in clause.joiners and condition):
                raise NotUnderstood(clause.text, "Give one condition at a time.")
            condition, runs_if = _condition(clause, last)
            after = clauses[i + 1] if i + 1 < len(clauses) else None
            if after and not {"stop", "else", "and"} & set(after.joiners) and (clause.joiners or not last):
                continue
            is_joined = len(done) > 1 and last and last.meaning in ("go", "wait") and set(last.joiners) == {"and"}
            if not last or last.condition or is_joined or last.meaning in _NEGATIVE or set(clause.joiners) & {"stop"}:
                raise NotUnderstood(clause.text, "It is not clear what depends on it. Say 'if ..., then ...'.")
            done[-1] = replace(last, condition=condition, runs_if=runs_if)
            condition = condition if after and "else" in after.joiners else None
            continue
        if "else" in clause.joiners:
            condition, runs_if = _condition(replace(clause, meaning="else", question=""), last)
        elif is_answered and {"stop", "anyway"} & set(clause.joiners):
            condition = None
        elif is_answered and "then" in clause.joiners and clause.meaning in _ENDINGS and last:
            condition = condition if (last.meaning, clause.meaning) == ("return", "tell") else None
        if condition and (clause.meaning in (*_NEGATIVE, "repeat") or {"first", "before", "after"} & {*clause.joiners}):
            if clause.meaning not in _NEGATIVE or not is_answered:
                raise NotUnderstood(clause.text, "It cannot depend on a condition. Give it a sentence of its own.")
            done.append(clause)
            condition = None if i + 1 == len(clauses) or "stop" in clauses[i + 1].joiners else condition
            continue
        joiners = tuple(each for each in clause.joiners if not (each == "then" and condition and not is_answered))
        done.append(replace(clause, condition=condition, runs_if=runs_if or not condition, joiners=joiners))
    return done


def _condition(clause: Clause, last: Clause | None) -> tuple[Clause, bool]:
    """The clause that asks or tries something, and the answer that is needed. "If so" and "if not" point back."""
    words = clause.tree.words
    if clause.question:
        return clause, "UNLESS" not in words
    needed = clause.meaning != "else" and ("OUTCOME" not in words or words["OUTCOME"].value)
    if last and last.condition and last.runs_if != needed:
        return last.condition, needed
    if last and last.condition and clause.meaning == "else" and last.condition.meaning == "when":
        return last.condition, True
    tried = ("search", "lost", "go") if clause.meaning == "else" or "OUTCOME" in words else ("search", "lost")
    if last and not last.condition and (last.question or (last.meaning in tried and len(last.places) == 1)):
        return last, needed
    raise NotUnderstood(clause.text, "It is not clear what it depends on. Say 'if ..., then ...'.")


def _with_late_bans(clauses: list[Clause]) -> list[Clause]:
    """A ban begins after a visit only if the words say so: "then stay out of it", "then go on, avoiding it"."""
    marked: list[Clause] = []
    for last, clause in zip([None, *clauses], clauses, strict=False):
        is_part_of_step = clause.text.startswith(("without", "avoiding", "not ")) and "stop" not in clause.joiners
        is_late = ("then" in clause.joiners and "never" not in clause.text) or (
            is_part_of_step and last is not None and "then" in last.joiners
        )
        marked.append(replace(clause, meaning="avoid later") if clause.meaning == "avoid" and is_late else clause)
    return marked


def _in_order(clauses: list[Clause]) -> list[Clause]:
    """`held` waits for the end of its sentence, as "before you come back" does."""
    ordered: list[Clause] = []
    held: list[Clause] = []
    at = latest = 0  # where the next clause goes, and where the latest one that moves went
    for last, clause in zip([None, *clauses], clauses, strict=False):
        joiners = set(clause.joiners)
        is_leading = bool(joiners & {"stop", "then"})
        follows_ban = last and last.meaning in ("avoid", "avoid later") and not is_leading
        if joiners & {"before", "after"} and (follows_ban or clause.meaning in _NEGATIVE):
            raise NotUnderstood(clause.text, "A ban cannot have a time. Give two instructions.")
        if clause.meaning in _NEGATIVE:
            at += at == len(ordered)
            ordered.append(clause)
            continue
        if is_leading:
            ordered += held
            held = []
            at = len(ordered)
        if ("before" in joiners and is_leading) or (clause.meaning == "towards" and not ordered[at - 1 : at]):
            held.append(clause)
            continue
        if "first" in joiners:
            at = 0
        elif "before that" in joiners or (not is_leading and ("after" in joiners or clause.meaning == "via")):
            at = latest
        ordered.insert(at, clause)
        latest = at
        at += 1
    return ordered + held


def _told_on_return(clauses: list[Clause]) -> list[Clause]:
    """In "go to the stove, come back and tell me if it is on", the robot looks before it comes back."""
    for at, (back, asked) in enumerate(pairwise(clauses)):
        is_told = asked.meaning in ("ask", "glance") and asked.text.startswith(TELLING)
        if at and back.meaning == "return" and is_told and not (back.condition or asked.condition):
            return [*clauses[:at], asked, back, replace(asked, meaning="tell", question=""), *clauses[at + 2 :]]
    return clauses


def _distributed(clauses: list[Clause]) -> list[Clause]:
    """In "go to the bed and the desk, and take a photo of each", the photo follows each visit."""
    at = next((i for i, each in enumerate(clauses) if _OF_EACH.search(each.text)), 0)
    visits = list(takewhile(lambda each: each.meaning in ("go", "look"), reversed(clauses[:at])))[::-1]
    singles = [replace(each, places=(place,)) for each in visits for place in each.places]
    if len(singles) < 2:
        return clauses
    if any(each.condition for each in clauses) or any(each.places[0].phrase.is_many for each in singles):
        raise NotUnderstood(clauses[at].text, "It is not clear what 'each' stands for. Give the order for each place.")
    repeated = [each for single in singles for each in (single, clauses[at])]
    return [*clauses[: at - len(visits)], *repeated, *clauses[at + 1 :]]


def _written_out(clauses: list[Clause]) -> list[Clause]:
    """A number of times holds for its sentence, or for all before it if it has a sentence to itself."""
    at = next((i for i, each in enumerate(clauses) if each.meaning == "repeat"), None)
    if at is None:
        return clauses
    repeat = clauses[at]
    words = repeat.tree.words
    number = words.get("NUMBER") or words.get("TWICE")
    times = number.value if number else 1
    times += "MORE" in words or (times == 1 and "REPEAT" in words)
    own = [i for i, each in enumerate(clauses) if each.sentence == repeat.sentence and i != at]
    start, stop = (own[0] if own and "REPEAT" not in words else 0), at
    if all(each.meaning in _NEGATIVE for each in clauses[:at]) or (own and own[0] > at and "REPEAT" not in words):
        start, stop = at + 1, (own[-1] + 1 if own else len(clauses))
    elif not repeat.joiners and clauses[at - 1].meaning not in ("go", "return", "wait"):
        start = at - 1
    repeated = [each for each in clauses[start:stop] if each.meaning not in _NEGATIVE]
    is_one_visit = sum(len(each.places) or 1 for each in repeated) == 1 and repeated[0].meaning in ("go", "return")
    is_plain = repeated and not is_one_visit and sum(each.meaning == "repeat" for each in clauses) == 1
    if not (is_plain and times in range(1, MOST_REPEATS + 1)):
        raise NotUnderstood(repeat.text, f"Say which steps to repeat, and how often: at most {MOST_REPEATS} times.")
    return [each for each in (*clauses[:stop], *repeated * (int(times) - 1), *clauses[stop:]) if each is not repeat]
