"""The elements of the TEI Guidelines, classified by their effect on the surrounding text.

An element in none of these sets, such as `stage`, `role`, `ref` or `gap`, separates words even if no space is
adjacent to it.
"""

PARAGRAPHS = {
    *"text front body back group floatingText div div1 div2 div3 div4 div5 div6 div7 p ab head lg".split(),
    *"list item table row sp spGrp speaker castList castGroup castItem prologue epilogue performance set".split(),
    *"titlePage titlePart docTitle docEdition docImprint imprimatur byline dateline argument epigraph".split(),
    *"opener closer postscript trailer listBibl entry entryFree superEntry u post surface".split(),
}
LINES = set("l cell line addrLine headItem headLabel zone".split())
# Milestones. With break="no" they lie inside a word.
LINE_BREAKS = {"lb", "cb", "gb", "pb"}
# These would interrupt a sentence, so they follow its paragraph.
NOTES = {"note", "noteGrp", "figure", "rt"}
# These may start or end inside a word.
INLINE = {
    *"hi emph c g m rhyme anchor ptr ruby rb add unclear supplied damage surplus secl restore retrace mod".split(),
    *"sic corr orig reg am ex lem rdg del subst handShift addSpan delSpan damageSpan redo undo".split(),
    *"lacunaStart lacunaEnd witStart witEnd shift oRef pRef".split(),
}
# These contain whole words but take affixes, as in "<name>Plato</name>s". Adjacent ones are separate words.
PHRASES = {
    *"name rs persName placeName orgName geogName objectName eventName forename surname addName genName".split(),
    *"roleName nameLink settlement district region country bloc geogFeat lang".split(),
    *"foreign distinct term title mentioned soCalled gloss abbr expan seg ident code gi att val".split(),
    *"num measure unit date time origDate origPlace material objectType".split(),
}
# Their content is omitted, and they may lie inside a word.
UNPRINTED = {"metamark", "wit", "certainty", "precision", "respons", "substJoin"}
# Their content, which is the encoder's annotation, data or notation, is omitted, and they separate words.
OPAQUE = {
    *"teiHeader standOff xenoData facsimile figDesc desc index witDetail listApp listTranspose timeline".split(),
    *"interp interpGrp span spanGrp link linkGrp join joinGrp alt altGrp fs fLib fvLib annotation".split(),
    *"listAnnotation binaryObject graphic media notatedMusic".split(),
    "math",  # MathML
    "svg",
}
# Their children are alternatives or parts, and white space between the children is only indentation.
ELEMENT_ONLY = {"choice", "subst", "app", "rdgGrp", "ruby"}
# Maps each element for an editorial reading to the element for the source's original reading.
ORIGINALS_BY_EDITORIAL = {"reg": "orig", "corr": "sic", "expan": "abbr", "ex": "am"}
# Their lines are never running heads.
BODY = set("sp speaker stage l lg head castList titlePage trailer s w".split())
