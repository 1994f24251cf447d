<?xml version="1.0"?><R xmlns="x"><Groups><member><Name>a&amp;b</Name><Empty/></member><member><![CDATA[<]]></member></Groups></R>
