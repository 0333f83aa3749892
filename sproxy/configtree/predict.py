"""Works out what a config would become if lines were typed into it, one after the other.

Where it cannot know, it predicts a change. A change that turns out to be none costs a push;
the opposite mistake would leave a device unconfigured and call that success.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sproxy.configtree import tree as trees
from sproxy.configtree.abbreviations import spelt
from sproxy.configtree.draft import Draft, Path
from sproxy.configtree.editor import Editor, is_outermost
from sproxy.configtree.effects import Effect, Typed
from sproxy.configtree.parser import MAX_DEPTH, Line
from sproxy.configtree.set_lines import SetEditor
from sproxy.configtree.syntaxes import own_syntax
from sproxy.configtree.text import EXIT
from sproxy.configtree.tree import Tree
from sproxy.platforms.definition import Platform, compiled


class _Open(NamedTuple):
    """A section that the typed lines have entered."""

    key: str
    indent: int
    #: Whether its lines are indented.
    indented: bool
    #: The position of the line that opened it.
    at: int


class Prediction:
    """`tree` starts as the config, and follows each call of `type`. The config is not edited.

    `goal` is a config that the device has shown, and that the lines are meant to reach. It settles
    how the device spells them, and which of a setting and its negation it shows.
    """

    def __init__(
        self,
        config: Tree,
        platform: Platform,
        goal: Tree | None = None,
        numbers: Mapping[str, Sequence[int]] | None = None,
    ) -> None:
        self.tree, self._platform = config, platform
        self._draft, self._goal = Draft(config), goal or {}
        self._editor = Editor(self._draft, platform, goal or {})
        self._editor.numbers = numbers or {}
        #: The access lists whose sequence numbers it had to assume, as `numbers` lacks them.
        self.assumed = self._editor.assumed
        self._set_editor = SetEditor(self._draft, platform, goal or {})
        #: Whether the last line opened a section.
        self.entered = False
        #: For each line of the last text, by its position, the lines that it removed.
        self.removed: dict[int, list[tuple[Path, str, Tree]]] = {}
        self._is_section = compiled(platform.meaning.sections).match
        self._is_subsection = compiled(platform.meaning.subsections).match
        self._is_global = compiled(platform.meaning.global_lines).match

    def type(self, lines: Sequence[Line]) -> list[Typed]:
        draft, typed = self._draft, []
        stack: list[_Open] = []
        self.removed = {}
        if syntax := own_syntax(self._platform):
            for at, each in enumerate(syntax.play(draft, lines, self._platform, self._goal)):
                typed.append(each)
                self.removed[at], draft.removed = draft.removed, []
            self.tree = draft.release()
            return typed
        has_indentation = any(line.indent > lines[0].indent for line in lines)
        for at, line in enumerate(lines):
            if self._platform.is_flat:
                text = trees.key_of(line)
                typed.append(Typed(line, self._set_editor.apply(text), (), (), key=text))
            else:
                indented = at + 1 < len(lines) and lines[at + 1].indent > line.indent
                if self._platform.config.root and has_indentation and at + 1 < len(lines):
                    # There, an `exit` under a line closes that line's empty section.
                    following = lines[at + 1]
                    indented |= following.text == "exit" and following.indent == line.indent
                typed.append(self._type(stack, line, at, indented, has_indentation))
            if draft.removed:
                self.removed[at], draft.removed = draft.removed, []
        self._editor.finish()
        self._set_editor.finish()
        self.tree = draft.release()
        return typed

    def _type(
        self, stack: list[_Open], line: Line, at: int, indented: bool, has_indentation: bool
    ) -> Typed:
        platform, editor, text = self._platform, self._editor, trees.key_of(line)
        if EXIT.fullmatch(text):
            return self._exit(stack, line)
        while stack and line.indent < stack[-1].indent + stack[-1].indented:
            stack.pop()
        openers = tuple(each.at for each in stack)
        if has_indentation and stack and self._follows_empty_section(stack, text):
            stack.pop()
        if stack:
            self._leave_for(stack, text)
        path = tuple(each.key for each in stack)
        kept, left = openers[: len(stack)], openers[len(stack) :]
        if not stack and trees.NOISE.match(text):
            return Typed(line, Effect.SAME, path, kept, left, text)
        effect = Effect.SAME
        for root in editor.roots[:-1] if stack else ():
            effect = max(effect, editor.apply((root, *path[1:]), text)[0])
        last, key = editor.apply(path, text)
        self.entered = False
        if key is not None and len(stack) < MAX_DEPTH and (indented or not self._is_global(key)):
            opens = self._is_subsection(key) or (not stack and self._is_section(key))
            is_list = not stack and trees.is_access_list(key, platform)
            if indented or opens or is_list or self._draft.section(path)[key]:
                stack.append(_Open(key, line.indent, indented, at))
                self.entered = True
        return Typed(line, max(effect, last), path, kept, left, key or text, editor.access_list)

    def _exit(self, stack: list[_Open], line: Line) -> Typed:
        while len(stack) > 1 and stack[-1].indented and line.indent < stack[-1].indent:
            stack.pop()
        path, openers = tuple(each.key for each in stack), tuple(each.at for each in stack)
        # An `exit-af-topology` that is indented like its neighbours closes an empty section.
        if stack and "-" in line.text and stack[-1].indented and line.indent > stack[-1].indent:
            return Typed(line, Effect.SAME, path, openers, openers[-1:])
        del stack[-1:]
        return Typed(line, Effect.SAME, path[:-1], openers[:-1], openers[-1:])

    def _follows_empty_section(self, stack: list[_Open], text: str) -> bool:
        """Whether the config too has this line next to the open section, and nothing inside."""
        if stack[-1].indented:
            return False
        parent = self._draft.section(tuple(each.key for each in stack[:-1]))
        group = trees.group_of(text, self._platform) if len(stack) == 1 else None
        return not parent.get(stack[-1].key) and (text in parent or group in parent)

    def _leave_for(self, stack: list[_Open], text: str) -> None:
        """Leave the sections that would not take a line."""
        platform = self._platform
        # An indented line is believed: if the device disagrees, a change is predicted.
        if stack[-1].indented:
            return
        bare = spelt(text.removeprefix(platform.meaning.negation), self._draft.tree, platform)
        is_held = compiled(platform.meaning.held_lines).match(f"{stack[0].key}\n{bare}")
        if is_outermost(bare, platform) and not is_held:
            del stack[_indented(stack) :]
        elif self._is_subsection(bare) and self._is_subsection(stack[-1].key):
            stack.pop()


def _indented(stack: list[_Open]) -> int:
    """How many of the open sections hold a line by its indentation."""
    return max((depth for depth, each in enumerate(stack, 1) if each.indented), default=0)
