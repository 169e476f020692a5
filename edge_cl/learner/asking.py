"""The verbs that ask."""

from collections.abc import Iterable
from dataclasses import replace

from edge_cl import limits
from edge_cl.arguments import check_samples
from edge_cl.errors import BlankSampleError
from edge_cl.learner.core import Core
from edge_cl.learner.preparing import Prepared
from edge_cl.results import Answer, Ranked
from edge_cl.state import reading
from edge_cl.store.answers import Asked
from edge_cl.types import Sample, Vector


class Asking(Core):
    def predict(self, sample: Sample, remember: bool = True, *, region: str | None = None) -> Answer:
        """Answer without learning or writing. With `remember`, the answer has an id for `feedback`.

        A learner with regions answers for each of them, unless one is named.
        """
        preparer = self._preparer
        try:
            if region is not None or isinstance(sample, Prepared) or not preparer.layout.regions:
                answer = self._answer(self._prepare(sample, region), remember)
                if answer.id:
                    self._adviser.on_samples([sample], [answer.id])
                return answer
            parts = preparer.parts(sample, list(preparer.layout.parts))
        except BlankSampleError as error:
            return Answer(reason=str(error), doubt="blank")
        answers = {part.region: self._answer(part, remember) for part in parts}
        whole = answers.pop(None, Answer(reason="It reads regions: see `regions`."))
        return replace(whole, regions={str(name): answer for name, answer in answers.items()})

    def rank(self, samples: Iterable[Sample]) -> list[Ranked]:
        """Order candidates, best first. Their ids are on disk when this returns."""
        self._require_task("rank", "rank")
        samples = check_samples(samples, 0, limits.ANSWERS)
        examples = list(map(self._preparer.example, self._prepare_all(samples)))
        with self._turn as timeline:
            scores = reading.rank_scores(timeline.state, tuple(example.embedding for example in examples))
            ranked = [Ranked(index, timeline.new_id(), score) for index, score in enumerate(scores)]
            for item in ranked:
                timeline.answers.remember(item.id, Asked(examples[item.index]))
            timeline.answers.save([item.id for item in ranked])
        self._adviser.on_samples(samples, [item.id for item in ranked])
        return sorted(ranked, key=lambda item: -item.score)

    def embed(self, sample: Sample, *, region: str | None = None) -> Vector:
        """The vector that the head reads for a sample."""
        embedding = self._prepare(sample, region).embedding
        with self._turn as timeline:
            return timeline.state.vector(embedding)

    def _answer(self, prepared: Prepared, remember: bool) -> Answer:
        example = self._preparer.example(prepared) if remember else None
        with self._turn as timeline:
            answer = reading.answer(timeline.state, prepared.embedding, timeline.new_id() if example else None)
            if example and answer.id:
                timeline.answers.remember(answer.id, Asked(example, self.task == "classify", answer.label))
            return answer
