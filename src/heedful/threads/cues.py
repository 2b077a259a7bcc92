"""The small words that show how a sentence relates to what came before.

These are closed classes (assent, pronouns, connectives, modal phrases) in English, Spanish, Portuguese, French, German,
Russian, Chinese, Japanese and Korean. They are evidence to weigh beside structure, and a language that is not here
is judged on structure alone. Each is matched against `plain` text.
"""

import re
from collections.abc import Iterable
from functools import cached_property

_Index = dict[str, tuple[str, ...]]

# A word ends where the script changes, too. Negated ranges compile far faster than ranges of ideographs.
_WORD = r"[^\W_\x00-\u052f]+|(?:(?=[\x00-\u052f])[^\W_])+"
_ASCII_WORDS = bytes(
    code if code > 127 else ord(chr(code).lower()) if chr(code).isalnum() else 32 for code in range(256)
)
_APOSTROPHE = b"'"


def unspaced(text: str) -> bool:
    """Whether it begins in a script whose words cannot be told apart by spaces."""
    return "\u2e80" <= text[:1] <= "\ud7ff"


def plain(text: str) -> str:
    """Lowercase words, each with a space on both sides."""
    if text.isascii():
        return f" {b' '.join(text.encode().translate(_ASCII_WORDS, _APOSTROPHE).split()).decode()} "
    # The pattern is ten times slower, and most such texts are ASCII but for a dash or an arrow.
    rough = text.lower().replace("’", "").encode(errors="replace").translate(_ASCII_WORDS, _APOSTROPHE).decode().split()
    return f" {' '.join(filter(None, [w if w.isascii() else ' '.join(re.findall(_WORD, w)) for w in rough]))} "


class Cues:
    def __init__(self, phrases: str) -> None:
        self._listed = phrases

    @cached_property
    def phrases(self) -> frozenset[str]:
        return frozenset(map(str.strip, self._listed.split(",")))

    def open(self, text: str) -> bool:
        return text.startswith(self._starts.get(text[1:2], ()))

    def close(self, text: str) -> bool:
        return text.endswith(self._ends.get(text[-2:-1], ()))

    def occur(self, text: str) -> bool:
        by_word = self._by_word
        for word in by_word.keys() & text.split():
            for cue in by_word[word]:
                if cue in text:
                    return True
        return not text.isascii() and any(map(text.__contains__, self._unspaced))

    def after(self, text: str) -> str:
        """The text without the cues that open it."""
        while text.startswith(cues := self._starts.get(text[1:2], ())):
            text = " " + text.removeprefix(max(filter(text.startswith, cues), key=len)).lstrip()
        return text

    def before(self, text: str) -> str:
        while text.endswith(cues := self._ends.get(text[-2:-1], ())):
            text = text.removesuffix(max(filter(text.endswith, cues), key=len)).rstrip() + " "
        return text

    # The phrases as they stand in plain text. An agent waits while a changed log is read, so each index is made
    # only when it is first needed.

    @cached_property
    def _starts(self) -> _Index:
        return _index((phrase[0], f" {phrase}{_gap(phrase)}") for phrase in self.phrases)

    @cached_property
    def _ends(self) -> _Index:
        return _index((phrase[-1], f"{_gap(phrase)}{phrase} ") for phrase in self.phrases)

    @cached_property
    def _by_word(self) -> _Index:
        return _index((_rarest_word(phrase), f" {phrase}{_gap(phrase)}") for phrase in self.phrases)

    @cached_property
    def _unspaced(self) -> tuple[str, ...]:
        return tuple(filter(unspaced, self.phrases))


def _gap(phrase: str) -> str:
    return "" if unspaced(phrase[-1]) else " "


def _rarest_word(phrase: str) -> str:
    words = phrase.split()
    return words[0] if unspaced(phrase[-1]) else max(words, key=len)


def _index(entries: Iterable[tuple[str, str]]) -> _Index:
    index: _Index = {}
    for key, cue in entries:
        index[key] = (*index.get(key, ()), cue)
    return index


# What a person says

POLITE = Cues("""
    ok, okay, k, alright, so, well, oh, ah, hey, please, pls, just, now, then, lets, let us, can you, could you,
    would you, can we, could we, i want to, i want you to, i need to, i need you to, we need to, id like to,
    i would like to, i think, we should, help me, for now, for the moment, urgent, por favor, ahora, agora, vamos,
    puedes, pode, bitte, jetzt, erstmal, kannst du, stp, maintenant, peux tu, пожалуйста, давай, теперь, пока, 请,
    帮我, 帮忙, 麻烦, 现在, 那, 先, 吧, 一下, では, じゃあ, 一旦, ください, 下さい, お願いします, 이제, 일단, 주세요,
    줘, eu quero, quero, preciso, quiero, necesito, ich möchte, ich will, wir müssen, je veux, 我想, 我要, 我需要,
    请你, 你帮我, 能不能, それでは, ok です
""")
THANKS = Cues("""
    thanks, thank you, thx, ty, cheers, great, nice, cool, perfect, awesome, good, excellent, got it, i see,
    makes sense, good job, nice work, a lot, so much, hi, hello, good morning, bye, lol, exit, quit, clear, gracias,
    hola, perfecto, obrigado, obrigada, valeu, oi, olá, perfeito, merci, bonjour, parfait, danke, hallo, super,
    спасибо, привет, отлично, 谢谢, 多谢, 你好, 不错, 很好, 明白了, ありがとうございます, ありがとう, こんにちは,
    なるほど, 감사합니다, 고마워, 안녕
""")
YES = Cues("""
    yes, yeah, yea, yep, yup, y, sure, go, go ahead, go for it, do it, do that, do so, sounds good, agreed, approved,
    lgtm, looks good, sí, si, sim, vale, dale, claro, oui, daccord, vas y, ja, genau, mach das, да, ага, 好的, 好, 是的,
    是, 对, 可以, 行, 嗯, 同意, 确认, はい, うん, お願い, それで, 了解, いいよ, やって, 네, 응, 좋아, beleza, isso,
    pode ser, passt, 按你说的, 开始, 执行, いいですね, 大丈夫, certo, tá bom, pode fazer, manda ver, alles klar, gerne,
    leg los, sieht gut aus, よろしく, お願いいたします
""")
RESUME = Cues("""
    continue, go on, keep going, carry on, proceed, resume, retry, try again, finish it, finish up, pick up,
    finish that, finish, back to, go back to, get back to, return to, continúa, continua, continuar, sigue, prossiga,
    segue, weiter, mach weiter, weitermachen, zurück zu, reprends, продолжай, продолжи, дальше, 继续, 繼續, 接着, 回到,
    重试, 続けて, 続き, 続行, 進めて, 再開, 계속, 진행
""")
DONE = Cues("""
    done, all done, thats done, its done, that is done, it is done, this is done, were done, we are done, finished,
    fixed, resolved, solved, it works, that works, that worked, it worked, works, that fixed it, all good,
    mark it done, listo, hecho, ya funciona, pronto, feito, funcionou, cest fait, ça marche, fertig, erledigt, готово,
    работает, 完成了, 搞定了, 搞定, 好了, 解决了, 可以了, 完了, できました, 直りました, 解決しました, 완료, 됐어,
    funktioniert, 問題ないです, 动作正常, 没问题
""")
DROP = Cues("""
    forget it, forget that, forget this, forget about it, forget about that, never mind, nevermind, nvm,
    never mind that, scrap that, scrap it, drop it, drop that, drop this, abandon it, abandon that, abandon this,
    cancel that, dont bother, olvídalo, olvidalo, esquece, esquece isso, laisse tomber, oublie ça, vergiss es,
    vergiss das, забудь, забей, 算了, 不用了, 不做了, 放弃, やめて, やめよう, もういい, 忘れて, 됐고, 취소, esqueça,
    esqueça isso, deixa pra lá, deixa para lá, déjalo, lass es, lass das, 不要了, やめます, やめましょう, 中止,
    scrap this
""")
PARK = Cues("""
    park it, park that, park this, park, shelve it, shelve that, shelve this, put it on hold, put that on hold,
    put this on hold, pause that, pause this, pause it, leave it for later, come back to it later,
    come back to this later, come back to that later, well come back to it later, отложи, 以后再说, 放一放, 放着, 搁置,
    後回し, 보류, deixa pra depois, deixa para depois, deixar para depois, deixar isso para depois, 不管这个, 不管它
""")
DEFER = Cues("""
    skip it, skip that, skip this, skip, later, not, maybe later, hold off, pause, más tarde, luego, mais tarde, depois,
    plus tard, später, позже, потом, 暂停, 後で, あとで, 保留, 나중에, ahora no, agora não, jetzt nicht, pas maintenant,
    не сейчас
""")
AROUND_SIGNAL = Cues("""
    one, well do this, well do that, well do it, do this, do that, do it, einfach, das, machen wir,
    isso, 这个, 那个, 先, これは, それは, やっぱり, やはり, で, です, に, します, しましょう, して, やります
""")
DROP_NAMED = Cues("forget about, forget the, never mind the, abandon the, give up on, olvida, esquece, vergiss, 放弃")
PARK_NAMED = Cues("park the, shelve the, hold off on, postpone the, 搁置")
DONE_NAMED = Cues("is done, is finished, is fixed, are done, ist erledigt, está pronto, está listo, 完成了, は完了")

REACTS = Cues("""
    no, nope, nah, not, but, or, wait, hmm, hm, huh, actually, instead, rather, still, again, why did, why not,
    why would, sorry, stop, dont, do not, maybe, only, same, what about, how about, what if, i mean, i meant, you,
    are you, did you, pero, tampoco, espera, não, nao, mas, ainda, non, mais, attends, nein, aber, doch, nicht, warte,
    нет, но, а, не, стоп, 不, 但, 还是, 等等, 没有, 你, いや, いいえ, でも, まだ, やっぱり, やはり, 違う, 아니, 근데,
    아직
""")
ADDS = Cues("""
    and, also, y, también, e, também, et, aussi, und, auch, и, ещё, еще, 还有, 而且, 也, 再, あと, ちなみに, 그리고
""")
PRONOUNS = Cues("""
    it, its, this, that, thats, these, those, them, they, both, eso, esto, ese, esa, isso, isto, esse, essa, disso, ça,
    cela, ceci, dies, dafür, damit, davon, dazu, это, этот, его, их, 这个, 这样, 这里, 这些, 这是, 這個, 這樣, 那个,
    它, これ, それ, この, その, そう, 이거, 그거, 이것, 그것, everything, todo eso, ambos, tudo, os dois, tout, alles,
    beides, 全部, 両方, 所有的
""")
ALSO = Cues("""
    also, as well, también, também, aussi, auch, тоже, также, 也, 顺便, も更新, も追加, も修正, も書, もお願い,
    도 추가
""")
THE_PROJECT = Cues("""
    this repo, this repository, this project, this codebase, this app, desse projeto, deste projeto, este proyecto,
    这个项目, 这个仓库, このリポジトリ, このプロジェクト, 이 프로젝트
""")
AGAIN = Cues("""
    above, instead, still, again, yet, anymore, same, you said, you just, todavía, otra vez, ainda, de novo, encore,
    toujours, immer noch, nochmal, stattdessen, снова, опять, 上面, 刚才, 还是, 仍然, 依然, さっき, 上記, まだ, 아직,
    다시, should be, rather than, en vez, em vez, ao invés, sondern, au lieu, вместо, 不是, 不要, 应该, 改成, 改为,
    还没, 没有生效, じゃなく, ではなく, のまま, てない, ていない, ていません, 変わらない, 말고, 대신
""")
TURNS_AWAY = Cues("""
    next, another, new task, new feature, separately, unrelated, one more thing, by the way, btw, different topic,
    something else, quick question, moving on, otra cosa, siguiente, outra coisa, próximo, autre chose, ensuite,
    nächste, nächstes, neue aufgabe, другое, следующая, 另外, 接下来, 下一个, 新的, 另一个, 次に, 次は, 別件, 別の,
    ところで, 다음
""")
TASK = Cues("""
    add, fix, implement, create, write, build, refactor, rename, migrate, upgrade, update, remove, delete, make,
    set up, review, investigate, research, debug, document, port, convert, optimize, optimise, design, rewrite,
    replace, translate, deploy, bump, speed up, clean up, look into, look at, explain, summarize, summarise, generate,
    draft, find, extract, split, support, improve, audit, rebase, analyze, analyse, send, prepare, configure, install,
    move, change, añade, agrega, arregla, corrige, crea, implementa, escribe, revisa, actualiza, adicione, adiciona,
    corrija, crie, cria, implemente, escreva, revise, atualize, ajoute, crée, écris, implémente, füge, behebe,
    erstelle, schreibe, baue, implementiere, prüfe, добавь, исправь, создай, напиши, сделай, проверь, 添加, 增加, 新增,
    修复, 实现, 创建, 写, 重构, 优化, 检查, 分析, 更新, 升级, 追加, 修正, 実装, 作成, 作って, 書いて, 調査, レビュー,
    直して, 추가, 수정, 구현, 만들어, 작성, faça, faz, remova, altere, cambia, elimina, ändere, entferne, mach, 删除,
    开发, 设计, 生成, 削除, 変更, 更新して, 導入, 対応して
""")
READS = Cues("""
    review, explain, research, summarize, summarise, check, verify, tell, show, read, list, compare, analyze, analyse,
    look, audit, investigate, describe, revisa, revise, explica, explique, prüfe, erkläre, проверь, объясни, 分析,
    检查, 解释, 看看, 审查, レビュー, 調査, 説明, 確認, 教えて, 리뷰, 설명
""")
CHORE = Cues("""
    commit, push, merge, amend, ship, stage, squash, pull in, pull from, git pull, to main, to master, a pr, new pr,
    open pr, create pr, make pr, pr it, pr up, a pull request, commite, commita, committe, pushe, um pr, un pr,
    einen pr, коммит, закоммить, запушь, 提交, 推送, 合并, コミット, プッシュ, マージ, 커밋, 푸시, pr を作, pr を出,
    pr 作成, pr に, プルリク, 个 pr, 创建 pr, 提 pr, committen, pushen, commitar, o pr, el pr
""")
LEAVES = Cues("back to main, back to master, pull in, pull from, git pull")
CHORE_WORDS = Cues("""
    create, open, branch, changes, change, everything, pr, main, master, latest, git, request, pull, 代码, 修改, 改动,
    変更, 作成, 一下, 远程, ブランチ, abre, abra, crie, erstelle
""")
UPKEEP = Cues("""
    test, tests, unit, spec, specs, coverage, doc, docs, document, documentation, docstrings, readme, changelog, entry,
    testes, unitários, documentação, pruebas, documentación, dokumentation, doku, тесты, документацию, 测试, 单元测试,
    补充测试, 文档, 注释, テスト, ドキュメント, 테스트, 문서
""")
ASKS = Cues("""
    what, whats, why, how, where, when, which, who, is, are, does, do i, do we, do you, did, should, explain, tell me,
    qué, cómo, por qué, cuál, o que, como, por que, qual, pourquoi, comment, quel, was, wie, warum, welche, что, как,
    почему, 为什么, 怎么, 如何, 什么, なぜ, どう, 왜, 어떻게
""")
ASKED = Cues("吗, 呢, 什么, ですか, ますか, でしょうか, 教えて, 까요, 나요")
TROUBLE = Cues("""
    error, errors, fail, fails, failed, failing, failure, broken, crash, crashes, bug, exception, traceback, fatal,
    panic, denied, wrong, doesnt, dont see, not working, cant, cannot, falla, erro, falha, erreur, fehler, ошибка,
    报错, 错误, 失败, 不行, 崩溃, エラー, 失敗, 動かない, バグ, 오류, 에러, isnt, wont, no aparece, no funciona,
    não aparece, não funciona, nicht, fehl, не работает, 没有, 没生效, 无法, 不能, 不了, ません, れない, できない,
    落ちて, 안 돼, 안돼
""")

# What an agent says

OFFERS = Cues("""
    want me to, would you like, do you want, shall i, should i, shall we, want to, need me to, anything else,
    if you want, if youd like, quieres que, te gustaría, quer que, deseja, gostaria, veux tu, voulez vous, souhaitez,
    soll ich, möchtest du, möchten sie, willst du, хотите, хочешь, 需要我, 要我, 是否需要, 要不要, 是否要, ましょうか,
    しますか, 할까요, 드릴까요, ready to commit, ready for me, posso, deseas, voulez, 需要吗, 如需, 是否继续, 是否,
    必要ですか, よろしいですか, いかがですか, いかがでしょうか, ていいですか
""")
INVITES = Cues("""
    anything else, whats next, what next, what would you like to work, what would you like to do next, how can i help,
    what can i help, make sense, does that help, does this help, any questions, algo más, mais alguma, autre chose,
    noch etwas, 还有什么, 还有其他, 其他问题, 他に, 何かあれば, what else, o que mais, mais algum, noch was, sonst noch,
    还需要, 还想, 还要, 次は何, 何かお手伝い
""")
CHOICES = Cues("""
    which, what, how, where, cuál, qué, qual, quel, quelle, lequel, welche, welchen, welcher, какой, 哪, 什么, どちら,
    どれ, どの, 어떤, 어느, was bevorzugst, wie viele, wie soll, wie möchtest, o que, como, 多少
""")
NEEDS = Cues("""
    please confirm, please provide, please share, please paste, please choose, please tell me, let me know which,
    tell me which, i need you to, i need your, waiting for your, once youve, once you have, before i proceed,
    before i continue, por favor confirm, preciso que, necesito que, bitte bestätige, 请确认, 请提供,
    请选择, 教えてください, 選んでください, 알려주세요, can you paste, can you share, can you confirm, can you check,
    can you run, can you tell, could you, me diga, me informe, dime, sag mir, 请告诉我
""")
BEGINS = Cues("""
    proceed, go ahead, start, implement, apply, proceda, prosseguir, implemente, implementar, aplique, umsetzen,
    implementieren, fortfahren, 开始, 实现, 实施, 执行, 進め, 実装, 適用, 진행, implementation, make the change,
    make these changes, seguir, começar, começo, implemento, implementação, loslegen, setze, 动手, 着手
""")
GIVES_UP = Cues("""
    i couldnt, i could not, i cant, i cannot, i was unable, i wasnt able, im unable, im blocked, still fails,
    still failing, still fail, not yet implemented, not finished, no pude, não consegui, je nai pas pu, konnte nicht,
    не удалось, 我无法, 未能, 仍然失败, できませんでした, 못했습니다
""")
AT_ONCE = Cues("let me, déjame, deixa eu, deixe me, lass mich, 让我")
INTENDS = Cues("""
    ill, i will, im going to, im now, im running, im checking, im looking, im working, im starting, working on, on it,
    looking into, looking at, starting, one moment, voy a, vou, je vais, ich werde, сейчас, 我来, 我先, 我将, 我会,
    接下来我, 现在我, 正在, estou, deixa me, ich schaue, ich prüfe, ich lese, schaue ich, prüfe ich, werde ich, 我再,
    我需要先
""")
INTENDED = Cues("""
    確認します, 修正します, 実装します, 実行します, 調査します, 進めます, ていきます, てみます, 하겠습니다, 追加します,
    更新します, 作成します, 変更します, 削除します, 始めます, 開始します, 調べます, 読みます, 探します
""")
LEAD_IN = Cues("""
    now, first, next, then, ok, okay, good, great, sure, so, right, got it, ahora, agora, jetzt, 好的, 现在, nun,
    zuerst, primeiro, 接下来, 首先, 然后
""")
IF_ASKED = Cues("""
    if, let me know, when you, whenever, once you, unless, say the word, leave, keep, remember, future, going forward,
    from now on, next time, stop, wait, not, si, se, wenn, falls, если, 如果, 如需, 場合, あれば
""")
ON_APPROVAL = Cues("""
    if, once you, say the word, si, se, wenn, sobald, если, 如果, 确认后, 同意后, 的话, ければ, あれば, いただけたら
""")
WAITS = Cues("""
    background, running, waiting, when it, once it, when they, report back, in flight, segundo plano, hintergrund,
    后台, 等待, バックグラウンド, 待ち, 完了したら, 백그라운드
""")

STOPWORDS = frozenset(
    plain("""the and for are but not you all can had her was one our out has have been were they this that with from
    will would could should there their what when where which who why how about into than then them these those some
    any its also just like make made need needs want wants please lets let now get got does did doing done dont doesnt
    didnt cant isnt very more most much other only own same too use using used yes yeah okay think know see look sure
    maybe really something thing things way well here still again back your youre ive ill thats whats because before
    after over being each both few such off while work works working add fix new first right good going instead try
    actually able via etc left off already take give tell show say
    error errors lint option options step everything per
    que los las del por para con una uno como pero más este esta esto eso ese hay son está favor puedes ahora
    não nao uma com dos das mais isso esse essa você voce pode agora também tem ser foi nos muito pouco
    onde parou deve deu está estão erro opção opción fazer quando sobre
    les des une est pas pour dans sur avec qui mais cette vous peux
    der die das und ist nicht ein eine einen den dem mit von für auf ich wir bitte auch noch aber wie dass kannst mal
    variante alles beides man pro wäre besser tudo dois ambos seria melhor ficou bom
    jetzt sein sind wird werden sollte soll kann haben hat oder wenn dann nur schon des zum zur bei aus nach fehler
    что это как для все так или его при надо нужно
    一下 这个 那个 我们 可以 什么 怎么 需要 现在 没有 是否 帮我 一个 问题 为什么 进行 如何 应该
    之后 然后 一点 已经 时候 如果 因为 所以 但是 或者 方案 报错 エラー 問題 確認 対応 場合 必要 部分
    全部 両方 해줘 해주세요 주세요""").split()
)
