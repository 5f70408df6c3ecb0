"""The words of common English answer scales, in lower case and without punctuation.

"<" stands between the steps of a scale. Answers on one step cannot be ordered among themselves, and
an answer whose place varies between questionnaires stands on each step that it may take.
"""

_FREQUENCY = """
    never, none of the time, not at all
    < almost never, hardly ever, very rarely, very seldom
    < rarely, seldom, infrequently, not often, not very often, a little of the time
    < occasionally, once in a while, now and then
    < sometimes, some of the time
    < about half the time, half the time, about half of the time, fairly often
    < often, frequently, regularly, fairly often, quite often, a good bit of the time
    < very often, very frequently, usually, most of the time, mostly, regularly
    < almost always, nearly always, almost every time
    < always, all the time, all of the time, every time, constantly
"""
_CALENDAR = """
    never, not at all
    < less than once a year, rarely, seldom, less often
    < yearly, annually, once a year, once or twice a year, rarely, seldom
    < twice a year, once or twice a year, a few times a year, several times a year
    < quarterly, every few months, a few times a year, several times a year,
      less than once a month, less than monthly, rarely, seldom, occasionally
    < monthly, once a month, about once a month, every month, once or twice a month,
      monthly or less, once a month or less
    < twice a month, once or twice a month, a few times a month, several times a month,
      2 3 times a month, 2 4 times a month, every two weeks, every other week, fortnightly,
      less than once a week, less than weekly, occasionally
    < weekly, once a week, about once a week, every week, once or twice a week, 1 2 times a week
    < twice a week, once or twice a week, 1 2 times a week, 2 3 times a week, a few times a week,
      several times a week, more than once a week
    < 3 4 times a week, 3 5 times a week, a few times a week, several times a week
    < most days, almost daily, almost every day, nearly every day, 4 6 times a week,
      5 6 times a week, daily or almost daily, more than once a week
    < daily, every day, everyday, once a day, about once a day, daily or almost daily
    < twice a day, a few times a day, several times a day, multiple times a day,
      many times a day, more than once a day
    < hourly, almost constantly
"""
_DAYS = "not at all < several days < more than half the days < nearly every day"
_QUALITY = """
    terrible, awful, extremely poor, extremely bad
    < very poor, very bad, far below average, well below average
    < poor, bad, unsatisfactory
    < below average, fair, needs improvement, somewhat bad
    < average, ok, okay, neutral, acceptable, adequate, satisfactory, moderate,
      neither good nor bad, neither good nor poor, neither poor nor good
    < above average, somewhat good, fairly good
    < good, above average
    < very good, great, far above average, well above average
    < excellent, outstanding, exceptional, extremely good
"""
_AMOUNT = """
    none, not at all, none at all, nothing
    < very little, hardly any, hardly at all, very few, very slightly, not much
    < a little, little, a little bit, a bit, only a little, slightly, a few, few, not much
    < some, somewhat, to some extent
    < moderately, a moderate amount, a fair amount, moderate, fairly
    < quite a bit, quite a lot, considerably
    < a lot, much, many, very, mostly, most
    < very much, a great deal, to a great extent, very many
    < extremely, completely, all
"""
_LEVEL = """
    none < very low, extremely low, lowest < low, lower
    < below average, lower middle, low medium, medium low, somewhat low
    < medium, moderate, middle, mid, average, normal, intermediate, neutral
    < above average, upper middle, medium high, somewhat high
    < high, higher, upper < very high, highest < extremely high, extreme, critical, highest
"""
_SEVERITY = """
    none, absent, normal < minimal, very mild < mild, slight, minor, light < moderate
    < moderately severe < severe, major, serious, heavy < very severe, extreme, critical, profound
"""
_DIFFICULTY = "no difficulty < some difficulty < a lot of difficulty < cannot do at all"
_SIZE = """
    xxs < xs, extra small, x small, very small, tiny, micro < s, small
    < m, medium, mid sized, medium sized < l, large, big
    < xl, extra large, x large, very large, very big, huge < xxl, 2xl < xxxl, 3xl
"""
_CHANGE = """
    very much worse < much worse < worse < somewhat worse, slightly worse, a little worse
    < same, the same, about the same, no change, unchanged
    < somewhat better, slightly better, a little better < better, improved
    < much better, much improved < very much better, very much improved
"""
_CERTAINTY = """
    definitely not, definitely no, definitely would not, definitely will not
    < probably not, probably no, probably would not, probably will not
    < maybe, possibly, might or might not, neutral, undecided
    < probably, probably yes, probably would, probably will < very probably
    < definitely, definitely yes, definitely would, definitely will
"""
_SKILL = "none < novice, beginner, basic < intermediate < advanced, proficient < expert"
_STUDY_YEAR = "freshman < sophomore < junior < senior"
_YEAR = """
    first year, 1st year, year 1 < second year, 2nd year, year 2 < third year, 3rd year, year 3
    < fourth year, 4th year, year 4 < fifth year, 5th year, year 5
"""
_EDUCATION = """
    none, no education, no formal education, no schooling, no qualifications
    < some primary, less than primary, less than high school, less than hs, below high school
    < primary, primary school, primary education, elementary, elementary school,
      8th grade or less, 8th grade, less than 9th grade
    < middle school, junior high, lower secondary, 8th grade or less, 8th grade,
      less than 9th grade
    < some high school, some secondary, 9 11th grade, less than high school, less than hs,
      below high school, no high school diploma, less than a high school diploma,
      high school or less
    < high school, high school graduate, high school diploma, high school degree, hs, hs grad,
      high school or equivalent, high school diploma or equivalent, high school or ged,
      high school diploma or ged, high school graduate or ged, high school or less, ged,
      secondary, secondary school, secondary education, upper secondary
    < some college, some college no degree, some university, some college or associate degree,
      vocational, trade school, undergraduate
    < associate, associates, associate degree, associates degree, 2 year degree,
      some college or associate degree, vocational, trade school, college
    < bachelor, bachelors, bachelor degree, bachelors degree, 4 year degree, undergraduate,
      undergraduate degree, college, college degree, college graduate, college grad, university,
      university degree, tertiary, higher education, college or more, college graduate or above,
      bachelors or higher, bachelors degree or higher
    < master, masters, master degree, masters degree, graduate, graduate degree, graduate school,
      postgraduate, post graduate, postgraduate degree, professional degree,
      graduate or professional degree, masters or higher, masters degree or higher
    < doctorate, doctoral, doctoral degree, doctorate degree, phd, doctorate or phd,
      phd or higher, professional degree, postgraduate, post graduate, postgraduate degree
"""
SCALES = (
    _FREQUENCY, _CALENDAR, _DAYS, _QUALITY, _AMOUNT, _LEVEL, _SEVERITY, _DIFFICULTY, _SIZE,
    _CHANGE, _CERTAINTY, _SKILL, _STUDY_YEAR, _YEAR, _EDUCATION,
)  # fmt: skip

# Other scales grade one word, for which * stands. Its opposite takes the same degrees, downward.
DEGREES = """
    slightly *, * slightly, a little *, * a little, a bit *, mildly *
    < somewhat *, * somewhat, partly *, partially *, tend to *, rather *
    < moderately *, * moderately, fairly *, rather *, mostly *, quite *, pretty *
    < *, mostly *, quite *, pretty *
    < very *, strongly *, * strongly, highly *, * a lot, really *
    < extremely *, very strongly *, completely *, * completely, totally *, absolutely *, entirely *
"""
# Their ranks, where the degrees count from 1, those of the opposite from -1, and the middle is 0.
DENIALS = {
    "not at all *": (-6, -5),
    "not * at all": (-6, -5),
    "not at all": (-6, -5),
    "not *": (-4, -4),
    "not very *": (-3, -1),
    "not so *": (-3, -1),
    "not too *": (-3, -1),
}
MIDDLES = ("neutral", "neither", "undecided", "indifferent", "moderate", "average")
ADVERBS = {"slightly", "somewhat", "moderately", "fairly", "very", "strongly", "extremely"}
# The words at the high end, with any opposites beside those that start with un, dis or in.
OPPOSITES = {
    "agree": "",
    "satisfied": "",
    "likely": "",
    "important": "",
    "difficult": "easy",
    "hard": "easy",
    "happy": "sad",
    "comfortable": "",
    "confident": "",
    "useful": "useless",
    "helpful": "",
    "effective": "",
    "interested": "",
    "familiar": "",
    "healthy": "",
    "safe": "",
    "approve": "",
    "like": "",
    "support": "oppose",
    "favor": "oppose",
    "favour": "oppose",
    "positive": "negative",
    "conservative": "liberal",
}
